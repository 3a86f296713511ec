# @package _global_
# Generated, offline: small colour images of four shapes.
data:
  name: shapes
  test_share: 0.1
  flip: true
