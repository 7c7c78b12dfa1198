<workflow-app xmlns="uri:oozie:workflow:1.0" name="spark-report">
  <global>
    <name-node>${nameNode}</name-node>
  </global>

  <start to="is-it-built"/>

  <decision name="is-it-built">
    <switch>
      <case to="end">${not force and fs:exists(concat(report, '/_SUCCESS'))}</case>
      <default to="revenue"/>
    </switch>
  </decision>

  <action name="revenue">
    <spark xmlns="uri:oozie:spark-action:1.0">
      <prepare>
        <delete path="${report}"/>
      </prepare>
      <master>${master}</master>
      <name>revenue by region</name>
      <jar>revenue.py</jar>
      <spark-opts>--conf spark.ui.enabled=false --conf spark.sql.shuffle.partitions=2</spark-opts>
      <arg>${orders}</arg>
      <arg>${report}</arg>
    </spark>
    <ok to="end"/>
    <error to="fail"/>
  </action>

  <kill name="fail">
    <message>The report was not built: ${wf:errorMessage('revenue')}</message>
  </kill>

  <end name="end"/>
</workflow-app>
