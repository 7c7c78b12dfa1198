package org.apache.hadoop.hive.serde2;

/** Hive 2.3 removed this, and SerDes that were built for an earlier Hive cannot load without it. */
public interface SerDe extends Deserializer, Serializer {}
