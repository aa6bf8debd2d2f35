---
shop::workers: 2
shop::queue: running
