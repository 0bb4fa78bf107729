n_images: 16
image_size: 240
