ui = []
