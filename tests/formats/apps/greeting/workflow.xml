<workflow-app xmlns="uri:oozie:workflow:1.0" name="greeting">
    <start to="ask"/>
    <action name="ask">
        <shell xmlns="uri:oozie:shell-action:1.0">
            <exec>echo</exec>
            <argument>name=${who}</argument>
            <capture-output/>
        </shell>
        <ok to="is-known"/>
        <error to="fail"/>
    </action>
    <decision name="is-known">
        <switch>
            <case to="greet">${wf:actionData('ask')['name'] ne ''}</case>
            <default to="fail"/>
        </switch>
    </decision>
    <action name="greet">
        <shell xmlns="uri:oozie:shell-action:1.0">
            <exec>echo</exec>
            <argument>Hello, ${wf:actionData('ask')['name']}</argument>
        </shell>
        <ok to="end"/>
        <error to="fail"/>
    </action>
    <kill name="fail">
        <message>nobody to greet</message>
    </kill>
    <end name="end"/>
</workflow-app>
