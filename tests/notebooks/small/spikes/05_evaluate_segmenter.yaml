n_images: 18
image_size: 640
quick_epochs: 1
training: {val: 0}
max_varieties: 1
n_worst: 2
