<workflow-app xmlns="uri:oozie:workflow:1.0" name="child">
  <!-- A full disk can fail an action, and a fourth loss with its worker counts as a failure. -->
  <global>
    <configuration>
      <property><name>rayflow.retries</name><value>100</value></property>
      <property><name>rayflow.retry-delay</name><value>1s</value></property>
    </configuration>
  </global>
  <start to="inner"/>
  <action name="inner">
    <shell xmlns="uri:oozie:shell-action:1.0">
      <exec>step.sh</exec>
      <argument>${folder}</argument><argument>${wf:id()}</argument>
      <argument>inner</argument><argument>1</argument>
      <file>step.sh</file>
      <capture-output/>
    </shell>
    <ok to="end"/><error to="fail"/>
  </action>
  <kill name="fail"><message>${wf:errorMessage(wf:lastErrorNode())}</message></kill>
  <end name="end"/>
</workflow-app>
