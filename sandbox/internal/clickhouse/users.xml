<clickhouse>
  <!-- The data is in the page cache, so synchronous reads are faster than the default thread pool. -->
  <profiles><default><local_filesystem_read_method>pread</local_filesystem_read_method></default></profiles>
  <quotas><default/></quotas>
  <users>
    <!-- The embedded build runs listenQuery as this account, which cannot have a password. It may do nothing else. -->
    <default>
      <password/>
      <networks><ip>127.0.0.1</ip></networks>
      <grants>
        <query>GRANT SYSTEM LISTEN ON *.*</query>
        <query>GRANT SELECT ON system.numbers</query>
      </grants>
    </default>
    <%[1]s>
      <auth_methods>%[2]s</auth_methods>
      <networks><ip>127.0.0.0/8</ip></networks>
    </%[1]s>
  </users>
</clickhouse>
