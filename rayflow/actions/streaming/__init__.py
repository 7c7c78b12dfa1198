"""Hadoop streaming on Ray itself: a `map-reduce` action with `<streaming>`, and no Hadoop.

job       the configuration, read once          lines     text as columns
splits    what each mapper is fed               keys      how keys are partitioned and ordered
pipe      one program, fed and drained          shuffle   sorted runs, and their merge
tasks     one map, and one reduce               director  the whole job, from the action's own task
"""
