<workflow-app xmlns="uri:oozie:workflow:1.0" name="roll-up">
  <start to="roll-up"/>
  <action name="roll-up">
    <shell xmlns="uri:oozie:shell-action:1.0">
      <exec>echo</exec>
      <argument>window=${since}/${until}</argument>
      <capture-output/>
    </shell>
    <ok to="end"/>
    <error to="fail"/>
  </action>
  <kill name="fail">
    <message>${wf:errorMessage(wf:lastErrorNode())}</message>
  </kill>
  <end name="end"/>
</workflow-app>
