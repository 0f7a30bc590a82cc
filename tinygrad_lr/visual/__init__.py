"""Showing a graph, and teaching with it. `graph` reads it, and each folder is one thing that is made of that.

diagnosis/  `diagnose`: the classic bugs
pictures/   `draw`: folding the graph into boxes, and laying them out
steps/      both passes in words and numbers, as text or LaTeX, and the marking of a student's answers
pages/      the steps on the picture: the page that plays them, the worksheet and the slides
walk.py     `explain`, which leads to the last two
"""
