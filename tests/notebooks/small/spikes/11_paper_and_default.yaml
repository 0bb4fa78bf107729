n_images: 18
image_size: 640
crops: 8
paper_epochs: 1
paper_size: [192, 64]
label_counts: []
