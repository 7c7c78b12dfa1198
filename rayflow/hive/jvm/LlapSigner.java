package org.apache.hadoop.hive.llap.security;

/** Hive's registry of functions, which many UDFs ask about types, cannot load without this. pyspark lacks it. */
public interface LlapSigner {
    interface Signable {}
}
