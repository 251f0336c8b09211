"""Chooses the pictures that suit the results, and has gnuplot draw them."""
