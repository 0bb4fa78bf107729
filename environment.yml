# From the top of a checkout:  conda env create -f environment.yml && conda activate wheatnb
name: wheatnb
channels:
  - conda-forge
dependencies:
  - python=3.11
  - pip
  - pytorch-cpu  # remove this line to use an NVIDIA GPU
  - torchvision
  - pip:
      - .[accurate,cluster,train]
