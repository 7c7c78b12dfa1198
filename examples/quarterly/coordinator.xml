<coordinator-app xmlns="uri:oozie:coordinator:0.5" name="quarterly"
                 frequency="${coord:months(3)}" start="${start}" end="${end}" timezone="UTC">
  <controls>
    <timeout>-1</timeout>
  </controls>
  <datasets>
    <dataset name="ledger" frequency="${coord:months(3)}" initial-instance="2020-01-01T00:00Z" timezone="UTC">
      <uri-template>${nameNode}/ledger/${YEAR}/${MONTH}</uri-template>
      <done-flag>trigger.dat</done-flag>
    </dataset>
    <dataset name="closed" frequency="${coord:months(3)}" initial-instance="2020-01-01T00:00Z" timezone="UTC">
      <uri-template>${nameNode}/closed/${YEAR}/${MONTH}</uri-template>
    </dataset>
  </datasets>
  <input-events>
    <data-in name="quarter" dataset="ledger">
      <instance>${coord:current(0)}</instance>
    </data-in>
  </input-events>
  <output-events>
    <data-out name="result" dataset="closed">
      <instance>${coord:current(0)}</instance>
    </data-out>
  </output-events>
  <action>
    <workflow>
      <app-path>workflow.xml</app-path>
      <configuration>
        <property><name>input</name><value>${coord:dataIn('quarter')}</value></property>
        <property><name>output</name><value>${coord:dataOut('result')}</value></property>
      </configuration>
    </workflow>
  </action>
</coordinator-app>
