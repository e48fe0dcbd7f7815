executable('seek-time', 'seek_time.c', include_directories: src, c_args: strict, link_with: recording)
