"""What every stage needs of the machine: its cores, its processes and its disk."""
