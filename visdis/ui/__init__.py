"""The app. Each page has a module or a package of its name with a `show` function, and `shared` holds their parts."""
