# defines the static library 'sim'
