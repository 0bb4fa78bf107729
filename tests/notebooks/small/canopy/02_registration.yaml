n_images: 16
image_size: 240
n_warps: 2
real_examples: []
