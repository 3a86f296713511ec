# @package _global_
# Generated, offline: daily sales of three shops, with promotions that are known in advance.
defaults:
  - series

data:
  name: sales
  id: shop
  time: date
  target: sales
  known: promotion
  horizon: 14
  test_share: 0.1
planned_steps: 600
