"""The comparisons behind `melstream evaluate`: each study takes melodies and gives tables and plots."""
