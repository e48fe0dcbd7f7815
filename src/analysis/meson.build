analysis = []
