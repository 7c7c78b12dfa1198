<workflow-app xmlns="uri:oozie:workflow:1.0" name="tidy">
    <start to="put"/>
    <action name="put">
        <shell xmlns="uri:oozie:shell-action:1.0">
            <exec>sh</exec>
            <argument>-c</argument>
            <argument>echo put >> "$NOTES"; echo rows | hadoop fs -put -f - viewfs://lake/new/deep/part</argument>
            <env-var>NOTES=${notes}</env-var>
            <prepare><mkdir path="viewfs://lake/new/deep"/></prepare>
        </shell>
        <ok to="move"/>
        <error to="fail"/>
    </action>
    <action name="move">
        <fs>
            <move source="viewfs://lake/new/deep" target="viewfs://lake/kept"/>
            <touchz path="viewfs://lake/kept/_SUCCESS"/>
            <delete path="viewfs://lake/new"/>
        </fs>
        <ok to="end"/>
        <error to="fail"/>
    </action>
    <kill name="fail"><message>${wf:errorMessage(wf:lastErrorNode())}</message></kill>
    <end name="end"/>
</workflow-app>
