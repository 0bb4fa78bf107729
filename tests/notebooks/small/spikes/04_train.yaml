n_images: 18
image_size: 640
crops: 32
