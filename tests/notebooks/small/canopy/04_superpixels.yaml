n_images: 16
image_size: 240
n_segments: 400
counts: [100, 1500]
compactnesses: [30]
iterations: [1]
sweep_images: 2
