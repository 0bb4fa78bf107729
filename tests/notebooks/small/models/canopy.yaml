dataset: simulated
box_dataset: null
n_simulated: 4
simulated_size: 160
steps: 6
crops: [2, 0, 1]
crop_size: 64
pretrained: false
teacher: false
