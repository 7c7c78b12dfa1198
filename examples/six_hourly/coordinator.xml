<coordinator-app xmlns="uri:oozie:coordinator:0.5" name="six-hourly"
                 frequency="${coord:hours(6)}" start="${start}" end="${end}" timezone="UTC">
  <controls>
    <concurrency>2</concurrency>
  </controls>
  <action>
    <workflow>
      <app-path>workflow.xml</app-path>
      <configuration>
        <property><name>since</name><value>${coord:dateOffset(coord:nominalTime(), -6, 'HOUR')}</value></property>
        <property><name>until</name><value>${coord:nominalTime()}</value></property>
      </configuration>
    </workflow>
  </action>
</coordinator-app>
