start: null
steps: 30
batch: 2
dataset: simulated
white_photos: null
n_simulated: 5
variety: 14
n_test: 2
pretrained: false
expect:
  fall of the loss: [0.5, 100]
