# A canary behind an OpenShift Route. Sluice adds the canary to its alternateBackends.
apiVersion: v1
kind: Service
metadata:
  name: web-stable
spec:
  selector: { app: web }
  ports: [{ name: http, port: 80, targetPort: 8080 }]
---
apiVersion: v1
kind: Service
metadata:
  name: web-canary
spec:
  selector: { app: web }
  ports: [{ name: http, port: 80, targetPort: 8080 }]
---
apiVersion: route.openshift.io/v1
kind: Route
metadata:
  name: web
spec:
  to: { kind: Service, name: web-stable, weight: 100 }
  port: { targetPort: http }
  tls: { termination: edge }
---
apiVersion: argoproj.io/v1alpha1
kind: Rollout
metadata:
  name: web
spec:
  replicas: 5
  strategy:
    canary:
      stableService: web-stable
      canaryService: web-canary
      trafficRouting:
        plugins:
          argoproj-labs/openshift: { routes: [web] }
      steps:
        - setWeight: 20
        - pause: {}
        - setWeight: 60
        - pause: { duration: 5m }
  selector:
    matchLabels: { app: web }
  template:
    metadata:
      labels: { app: web }
    spec:
      containers:
        - name: web
          image: shop/web:red
          ports: [{ containerPort: 8080 }]
