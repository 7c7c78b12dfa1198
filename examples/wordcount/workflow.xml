<workflow-app xmlns="uri:oozie:workflow:1.0" name="wordcount">
  <global>
    <name-node>${nameNode}</name-node>
  </global>

  <start to="fetch"/>

  <action name="fetch">
    <distcp xmlns="uri:oozie:distcp-action:1.0">
      <arg>-update</arg>
      <arg>${wf:appPath()}/sample.txt</arg>
      <arg>${input}/sample.txt</arg>
    </distcp>
    <ok to="count"/>
    <error to="fail"/>
  </action>

  <action name="count">
    <map-reduce>
      <prepare>
        <delete path="${output}"/>
      </prepare>
      <streaming>
        <mapper>mapper.py</mapper>
        <reducer>reducer.py</reducer>
      </streaming>
      <configuration>
        <property>
          <name>mapreduce.input.fileinputformat.inputdir</name>
          <value>${input}</value>
        </property>
        <property>
          <name>mapreduce.output.fileoutputformat.outputdir</name>
          <value>${output}</value>
        </property>
        <property>
          <name>mapreduce.job.reduces</name>
          <value>${reducers}</value>
        </property>
      </configuration>
      <file>mapper.py</file>
      <file>reducer.py</file>
    </map-reduce>
    <ok to="any-words"/>
    <error to="fail"/>
  </action>

  <decision name="any-words">
    <switch>
      <case to="end">${hadoop:counters('count')[RECORDS][REDUCE_OUT] gt 0}</case>
      <default to="empty"/>
    </switch>
  </decision>

  <kill name="empty">
    <message>There are no words in ${input}</message>
  </kill>

  <kill name="fail">
    <message>${wf:errorMessage(wf:lastErrorNode())}</message>
  </kill>

  <end name="end"/>
</workflow-app>
