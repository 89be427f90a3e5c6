package pipeline

// definition is the JSON that both services read.
type definition struct {
	Name       string     `json:"name"`
	Properties properties `json:"properties"`
}

type properties struct {
	Description string     `json:"description"`
	Concurrency int        `json:"concurrency"`
	Activities  []activity `json:"activities"`
	Annotations []string   `json:"annotations"`
}

// activity reaches its database in one of the last three ways.
type activity struct {
	Name        string       `json:"name"`
	Description string       `json:"description"`
	Type        string       `json:"type"`
	DependsOn   []dependency `json:"dependsOn,omitempty"`
	Policy      policy       `json:"policy"`
	Target      target       `json:"typeProperties"`

	LinkedServiceName  *reference     `json:"linkedServiceName,omitempty"`
	LinkedService      *linkedService `json:"linkedService,omitempty"`
	ExternalReferences *connection    `json:"externalReferences,omitempty"`
}

type dependency struct {
	Activity   string   `json:"activity"`
	Conditions []string `json:"dependencyConditions"`
}

type policy struct {
	Timeout       string `json:"timeout"`
	Retry         int    `json:"retry"`
	RetryInterval int    `json:"retryIntervalInSeconds"`
}

// target names a procedure, or holds a script.
type target struct {
	Database  string `json:"database,omitempty"`
	Procedure string `json:"storedProcedureName,omitempty"`

	Scripts []script `json:"scripts,omitempty"`
	Timeout string   `json:"scriptBlockExecutionTimeout,omitempty"`
}

type script struct {
	Type string `json:"type"`
	Text string `json:"text"`
}

type reference struct {
	Name string `json:"referenceName"`
	Type string `json:"type"`
}

type connection struct {
	ID string `json:"connection"`
}

type linkedService struct {
	Name       string     `json:"name"`
	Properties linkedItem `json:"properties"`
}

type linkedItem struct {
	Type    string      `json:"type"`
	Address itemAddress `json:"typeProperties"`
}

type itemAddress struct {
	Endpoint  string `json:"endpoint"`
	Artifact  string `json:"artifactId"`
	Workspace string `json:"workspaceId"`
}
