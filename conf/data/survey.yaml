# @package _global_
# Generated, offline: customers in columns. Also try data.text=comment, task=regress data.label=spend, or
# task=translate data.label=profile.
data:
  name: survey
  numeric: [age, visits]
  categorical: [country, plan]
  label: renews
  test_share: 0.1
planned_steps: 600
