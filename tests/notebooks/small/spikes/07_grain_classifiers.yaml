n_images: 18
image_size: 640
n_folds: 2
