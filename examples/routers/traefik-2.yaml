# A canary behind Traefik 2, in its own API group. Needs its Kubernetes CRD provider.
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
apiVersion: traefik.containo.us/v1alpha1
kind: TraefikService
metadata:
  name: web
spec:
  weighted:
    services:
      - { name: web-stable, port: 80, weight: 100 }
      - { name: web-canary, port: 80, weight: 0 }
---
apiVersion: traefik.containo.us/v1alpha1
kind: IngressRoute
metadata:
  name: web
spec:
  routes:
    - kind: Rule
      match: Host(`shop.example.com`)
      services: [{ kind: TraefikService, name: web }]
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
        traefik: { weightedTraefikServiceName: web }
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
