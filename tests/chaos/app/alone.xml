<workflow-app xmlns="uri:oozie:workflow:1.0" name="alone">
  <!-- Two of these are always going, for a pool of one slot: so a slot that is freed early is taken at once. -->
  <global>
    <configuration>
      <property><name>rayflow.retries</name><value>100</value></property>
      <property><name>rayflow.retry-delay</name><value>1s</value></property>
      <property><name>rayflow.pool</name><value>single</value></property>
    </configuration>
  </global>
  <start to="alone"/>
  <action name="alone">
    <shell xmlns="uri:oozie:shell-action:1.0">
      <exec>step.sh</exec>
      <argument>${folder}</argument><argument>${wf:id()}</argument>
      <argument>alone</argument><argument>${seconds}</argument>
      <file>step.sh</file>
      <capture-output/>
    </shell>
    <ok to="end"/><error to="fail"/>
  </action>
  <kill name="fail"><message>${wf:errorMessage(wf:lastErrorNode())}</message></kill>
  <end name="end"/>
</workflow-app>
