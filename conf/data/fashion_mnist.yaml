# @package _global_
# 70,000 grey images of clothes in ten classes (Xiao et al., 2017).
data:
  name: idx
  folder: ${data_dir}/fashion-mnist
  train: ${data.folder}/train
  test: ${data.folder}/t10k
  size: 28
  channels: 1
  batch_size: 64
  label_map:
    {0: t-shirt, 1: trouser, 2: pullover, 3: dress, 4: coat, 5: sandal, 6: shirt, 7: sneaker, 8: bag, 9: ankle boot}
  download:
    - url: http://fashion-mnist.s3-website.eu-central-1.amazonaws.com/t10k-images-idx3-ubyte.gz
      hash: sha256:346e55b948d973a97e58d2351dde16a484bd415d4595297633bb08f03db6a073
    - url: http://fashion-mnist.s3-website.eu-central-1.amazonaws.com/t10k-labels-idx1-ubyte.gz
      hash: sha256:67da17c76eaffca5446c3361aaab5c3cd6d1c2608764d35dfb1850b086bf8dd5
    - url: http://fashion-mnist.s3-website.eu-central-1.amazonaws.com/train-images-idx3-ubyte.gz
      hash: sha256:3aede38d61863908ad78613f6a32ed271626dd12800ba2636569512369268a84
    - url: http://fashion-mnist.s3-website.eu-central-1.amazonaws.com/train-labels-idx1-ubyte.gz
      hash: sha256:a04f17134ac03560a47e3764e11b92fc97de4d1bfaf8ba1a3aa29af54cc90845
planned_steps: 5000
