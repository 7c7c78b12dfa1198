<workflow-app xmlns="uri:oozie:workflow:1.0" name="close-quarter">
  <start to="measure"/>
  <action name="measure">
    <shell xmlns="uri:oozie:shell-action:1.0">
      <exec>echo</exec>
      <argument>bytes=${fs:dirSize(input)}</argument>
      <capture-output/>
    </shell>
    <ok to="publish"/>
    <error to="fail"/>
  </action>
  <action name="publish">
    <fs>
      <touchz path="${output}/_SUCCESS"/>
    </fs>
    <ok to="end"/>
    <error to="fail"/>
  </action>
  <kill name="fail">
    <message>${wf:errorMessage(wf:lastErrorNode())}</message>
  </kill>
  <end name="end"/>
</workflow-app>
