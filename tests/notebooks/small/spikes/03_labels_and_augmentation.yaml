n_images: 18
image_size: 640
leak_photos: 4
training: {crops: 8}
