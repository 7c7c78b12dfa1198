"""`hadoop fs` on rayflow's own filesystems, with Hadoop 3's output and exit statuses."""
