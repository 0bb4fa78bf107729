n_images: 18
image_size: 640
