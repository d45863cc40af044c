<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>dev.footfall</groupId>
  <artifactId>kotlin-client</artifactId>
  <version>1</version>
  <dependencies>
    <dependency>
      <groupId>com.segment.analytics.kotlin</groupId>
      <artifactId>core</artifactId>
      <version>1.27.0</version>
    </dependency>
  </dependencies>
</project>
