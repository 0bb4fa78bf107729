n_images: 18
image_size: 640
tilts: [0, 30]
boards_per_tilt: 1
