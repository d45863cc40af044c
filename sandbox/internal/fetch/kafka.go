package fetch

import (
	"context"
	_ "embed" // for pom.xml
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
)

const (
	kafkaVersion   = "4.4.0"
	minJavaVersion = 17
)

// kafkaPOM is a Maven project whose dependencies are Kafka's jars.
//
//go:embed pom.xml
var kafkaPOM []byte

// JVM is the java executable and the class path that run a Java program.
type JVM struct{ Java, ClassPath string }

// Kafka installs Apache Kafka's jars with Maven, and a JDK unless a supported one is on PATH. It returns the JVM that
// runs Kafka's classes.
func Kafka(ctx context.Context, progress io.Writer) (JVM, error) {
	installJDKAndMaven := func() (string, error) {
		return ensureCondaEnvironment(ctx, progress, "openjdk-"+javaVersion+"-maven-"+mavenVersion,
			"openjdk="+javaVersion, "maven="+mavenVersion)
	}
	javaHome, isSupported := findJavaHome(ctx)
	if !isSupported {
		prefix, err := installJDKAndMaven()
		if err != nil {
			return JVM{}, err
		}
		javaHome = filepath.Join(prefix, "lib", "jvm")
	}

	newCommand := func(directory string) (*exec.Cmd, error) {
		cmd, err := newToolCommand(ctx, "mvn", installJDKAndMaven, "--batch-mode", "-Dkafka.version="+kafkaVersion,
			"-Dmaven.repo.local=repository", "-DoutputDirectory=libs",
			"org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies")
		if err != nil {
			return nil, err
		}
		cmd.Env = append(cmd.Environ(), "JAVA_HOME="+javaHome)
		cmd.Dir = directory
		if err := os.Mkdir(directory, 0o755); err != nil {
			return nil, err
		}
		return cmd, os.WriteFile(filepath.Join(directory, "pom.xml"), kafkaPOM, 0o644)
	}
	directory, err := ensureInstalled(ctx, progress, "kafka-"+kafkaVersion, newCommand)
	if err != nil {
		return JVM{}, err
	}
	return JVM{Java: filepath.Join(javaHome, "bin", "java"), ClassPath: filepath.Join(directory, "libs", "*")}, nil
}

// javaSettingsPattern captures the home directory and the major version in the output of java -XshowSettings.
var javaSettingsPattern = regexp.MustCompile(`java\.home = (.+)\n(?s:.*)java\.specification\.version = (\d+)`)

// findJavaHome returns the home directory of the java on PATH, and whether its version is at least minJavaVersion.
func findJavaHome(ctx context.Context) (home string, isSupported bool) {
	output, err := exec.CommandContext(ctx, "java", "-XshowSettings:properties", "-version").CombinedOutput()
	match := javaSettingsPattern.FindSubmatch(output)
	if err != nil || match == nil {
		return "", false
	}
	version, err := strconv.Atoi(string(match[2]))
	return string(match[1]), err == nil && version >= minJavaVersion
}
