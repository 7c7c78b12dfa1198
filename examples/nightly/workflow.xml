<!-- Makes a table of orders, decides how much of it to check, checks that in a
     million subtasks while a shell script sums it up, and writes a report. -->
<workflow-app xmlns="uri:oozie:workflow:1.0" name="nightly">
  <parameters>
    <property><name>rows</name><value>2000000</value></property>
    <property><name>scope</name><value>all</value></property>
    <property><name>out</name><value>nightly-out</value></property>
  </parameters>

  <start to="make-orders"/>

  <action name="make-orders">
    <python xmlns="uri:rayflow:action:1.0">
      <function>orders.py:make</function>
      <param name="folder">${out}</param>
      <param name="rows">${rows}</param>
    </python>
    <ok to="how-much"/>
    <error to="fail"/>
  </action>

  <decision name="how-much">
    <switch>
      <case to="one-page">${wf:actionData('make-orders')['rows'] le 1000}</case>
      <case to="latest">${scope eq 'latest'}</case>
      <default to="everything"/>
    </switch>
  </decision>

  <action name="one-page">
    <python xmlns="uri:rayflow:action:1.0">
      <function>orders.py:plan_scan</function>
      <param name="rows">${rows}</param>
      <param name="pages">1</param>
    </python>
    <ok to="both"/>
    <error to="fail"/>
  </action>

  <action name="latest">
    <python xmlns="uri:rayflow:action:1.0">
      <function>orders.py:plan_scan</function>
      <param name="rows">${rows}</param>
      <param name="share">0.1</param>
      <param name="pages">1000</param>
    </python>
    <ok to="both"/>
    <error to="fail"/>
  </action>

  <action name="everything">
    <python xmlns="uri:rayflow:action:1.0">
      <function>orders.py:plan_scan</function>
      <param name="rows">${rows}</param>
      <param name="pages">1000000</param>
    </python>
    <ok to="both"/>
    <error to="fail"/>
  </action>

  <fork name="both">
    <path start="summary"/>
    <path start="scan"/>
  </fork>

  <action name="summary">
    <shell xmlns="uri:oozie:shell-action:1.0">
      <exec>summary.sh</exec>
      <argument>orders.csv</argument>
      <file>summary.sh</file>
      <file>${wf:actionData('make-orders')['table']}#orders.csv</file>
      <capture-output/>
    </shell>
    <ok to="done"/>
    <error to="fail"/>
  </action>

  <action name="scan">
    <processor xmlns="uri:rayflow:action:1.0">
      <class>scan.py:ScanOrders</class>
      <param name="table">${wf:actionData('make-orders')['table']}</param>
      <param name="first">${wf:actionData(wf:transition('how-much'))['first']}</param>
      <param name="page">${wf:actionData(wf:transition('how-much'))['page']}</param>
      <param name="rows">${rows}</param>
    </processor>
    <ok to="done"/>
    <error to="fail"/>
  </action>

  <join name="done" to="report"/>

  <action name="report">
    <python xmlns="uri:rayflow:action:1.0">
      <function>orders.py:report</function>
      <param name="folder">${out}</param>
      <param name="orders">${wf:actionData('summary')['orders']}</param>
      <param name="revenue">${wf:actionData('summary')['revenue']}</param>
      <param name="finding">${wf:actionData('scan')['result']}</param>
    </python>
    <ok to="end"/>
    <error to="fail"/>
  </action>

  <kill name="fail">
    <message>${wf:lastErrorNode()} failed: ${wf:errorMessage(wf:lastErrorNode())}</message>
  </kill>
  <end name="end"/>
</workflow-app>
