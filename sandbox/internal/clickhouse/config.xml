<clickhouse>
  <!-- With a relative path, the server cannot fsync the directory of a part. -->
  <path from_env="CLICKHOUSE_DATA"/>
  <max_server_memory_usage from_env="CLICKHOUSE_MAX_BYTES"/>
  <listen_host>127.0.0.1</listen_host>
  <tcp_port>%s</tcp_port>
  <http_port>%s</http_port>
  <remote_servers>%s</remote_servers>
  <users_config>users.xml</users_config>
  <!-- The embedded build defaults to one or two threads a pool, too few for a server's merges. -->
  <background_pool_size>16</background_pool_size>
  <background_common_pool_size>8</background_common_pool_size>
  <background_schedule_pool_size>128</background_schedule_pool_size>
  <!-- Merges have a lower priority than inserts and queries. This has no effect without CAP_SYS_NICE. -->
  <os_threads_nice_value_merge_mutate>5</os_threads_nice_value_merge_mutate>
  <backups><allowed_path>backups</allowed_path></backups>
  <logger>
    <level>warning</level>
    <console>true</console>
  </logger>
</clickhouse>
