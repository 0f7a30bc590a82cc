"""From a graph to a picture.

`groups` finds what could be folded, and `folding` makes boxes of it. `boxes` says what each shows, `wrapping`
breaks them into rows, `picture` chooses how much to show and writes the DOT, and `rendering` draws that.
"""
