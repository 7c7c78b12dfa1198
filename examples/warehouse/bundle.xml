<bundle-app xmlns="uri:oozie:bundle:0.2" name="warehouse">
  <coordinator name="deliver">
    <app-path>${appRoot}/deliver</app-path>
  </coordinator>
  <coordinator name="load">
    <app-path>${appRoot}/load</app-path>
  </coordinator>
</bundle-app>
