package org.apache.oozie.action.hadoop;

/** What a config-class implements. Apps were built against Oozie's, so the name has to be Oozie's. */
public interface OozieActionConfigurator {
    void configure(org.apache.hadoop.mapred.JobConf conf) throws OozieActionConfiguratorException;
}
