n_images: 16
image_size: 240
max_rows: 400
