---
profile::app::workers: 4
