dataset: simulated
box_datasets: []
young_dataset: null
spike_datasets: []
start: null
n_simulated: 4
simulated_size: 160
steps: 100
learning_rate: 0.01
crops: [2, 0, 0, 1, 0.3, 0]
crop_size: 64
widths: [16, 16, 16]
pretrained: false
teacher: false
expect:
  agreement with the labels: [0.75, 1]
